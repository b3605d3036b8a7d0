"""Asking for a region of the page, and reading it."""

import re
from html import unescape

from tests.support.browsing import view_header
from tests.support.projects import write_files

MARKUP = """<img hx-get="/_ui/x" src=x>'"""


def region(client, name, **view):
    return client.get(f"/_ui/{name}", headers=view_header(view))


def change(client, root, files):
    write_files(root, files)
    client.post("/_ui/reload")


def words(client, name="page", **page):
    reply = region(client, name, page=page or None)
    assert reply.status_code == 200
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())


def inbox_page(client, **options):
    return region(client, "page", page={"kind": "inbox", "options": options}).text
