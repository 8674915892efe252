"""Reading and writing spreadsheet files and their cell values."""
