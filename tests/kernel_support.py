"""A Jupyter kernel for tests."""

import json

from jupyter_client.manager import KernelManager


class Kernel:
    def __init__(self, directory, python=None):
        self.directory = directory
        self.manager = KernelManager()
        if python:
            self.manager.kernel_spec.argv[0] = str(python)
        self.manager.start_kernel(cwd=directory)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def run(self, *cells):
        """Run `cells`, and return the last one's output by media type."""
        for cell in cells:
            messages = []
            self.client.execute_interactive(cell, output_hook=messages.append, timeout=600)
        output = {}
        for content in (message["content"] for message in messages):
            output |= content.get("data", {})
            output |= {"error": content["traceback"]} if "traceback" in content else {}
            output |= {content["name"]: content["text"]} if "text" in content else {}
        return output

    def get_text(self, *cells):
        return self.run(*cells)["text/plain"]

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)


def read_code_cells(content):
    cells = json.loads(content)["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
