"""The user's files: finding flows in them, changing them safely, and watching them."""
