"""Starting and stopping the marking server."""

import logging
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from pathlib import Path

import click
from waitress.server import create_server

from grader.classroom.gradebook.publish import open_gradebook
from grader.classroom.summary import Summary
from grader.errors import GraderError
from grader.marking.application import create_application
from grader.marking.workspace import Workspace
from grader.model.course import Course

_HOST = "127.0.0.1"
_SWITCH_INTERVAL_SECONDS = 0.0002  # So that publishing in the background barely delays a request.


def serve_marking(directory: Path, course: Course, port: int, *, open_browser: bool) -> None:
    """Serve the output `directory` of `course` on the loopback `port` until interrupted.

    The address is the first line of standard output, and is opened if `open_browser` is true.
    """
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise GraderError(
            f"Cannot listen on port {port}: {error.strerror}. Pass another --port, or 0."
        ) from error
    with listener:
        with open_gradebook(directory, course, Summary()):  # Validates and migrates the directory.
            pass
        workspace = Workspace(directory, course)
        token, port = secrets.token_urlsafe(32), listener.getsockname()[1]
        application = create_application(workspace, token, port)
        server = create_server(application, sockets=[listener], ident="grader")
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        url = f"http://{_HOST}:{port}/?token={token}"
        try:
            click.echo(url)
            click.echo("Every action is saved at once. Press Ctrl+C to stop.", err=True)
            if open_browser:  # A text browser would block this thread.
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            server.run()
        finally:
            workspace.close()
    if workspace.publish_error:
        raise GraderError(
            f"The marks are saved, but the files in {directory} were not all updated: "
            f"{workspace.publish_error}"
        )
