"""The page, in the words of someone who uses it."""

from playwright.sync_api import expect


class Workbench:
    def __init__(self, page, root, server):
        self.page = page
        self.root = root
        self.server = server
        self.canvas = page.get_by_role("group", name="Canvas")
        self.inspector = page.get_by_role("complementary", name="Inspector")
        self.sidebar = page.get_by_role("complementary", name="Side bar")
        self.panel = page.get_by_role("region", name="Panel")
        self.editor = page.locator("code-editor:visible")

    def read(self, path):
        return (self.root / path).read_text()

    def edit_outside(self, path, old, new):
        assert old in self.read(path)
        (self.root / path).write_text(self.read(path).replace(old, new))

    def node(self, path):
        return self.canvas.locator(f'[data-node="{path}"]')

    def edge(self, source, target):
        return self.canvas.get_by_role("button", name=f"Edge from {source} to {target}")

    def select(self, path):
        self.node(path).locator(".card-name").first.click()
        expect(self.inspector.get_by_role("heading", level=3)).to_have_text(path.split("/")[-1])

    def press(self, name):
        self.inspector.get_by_role("button", name=name, exact=True).click()

    def attach(self, ref):
        self.inspector.get_by_text("Add an evaluator…").click()
        self.press(f"Add {ref}")
        expect(self.inspector.get_by_role("list", name="Attached")).to_contain_text(ref)

    def save(self):
        self.press("Save")
        expect(self.inspector.get_by_role("button", name="Save", exact=True)).to_have_count(0)

    def open_file(self, path):
        self.sidebar.get_by_role("list", name="Files").get_by_title(path, exact=True).click()
        expect(self.editor.get_by_role("textbox", name=path)).to_be_focused()

    def tab(self, name):
        return self.page.get_by_role("tab", name=name, exact=True)

    def type_over(self, old, new):
        """Find `old` as a person would, and type `new` over it."""
        self.editor.get_by_role("textbox").last.focus()
        self.page.keyboard.press("Control+Home")
        self.page.keyboard.press("Control+f")
        self.page.keyboard.type(old)
        self.page.keyboard.press("Enter")
        self.page.keyboard.press("Escape")
        self.page.keyboard.insert_text(new)

    def save_file(self):
        self.page.keyboard.press("Control+s")
        expect(self.editor.get_by_text("Saved", exact=True)).to_be_visible()

    def run(self, typed, until="completed"):
        self.tab("Playground").click()
        self.panel.get_by_role("radio", name="JSON").check()
        self.panel.get_by_role("textbox", name="Input").fill(typed)
        with self.page.expect_response("**/_ui/runs"):
            self.page.get_by_role("button", name="Run", exact=True).click()
        expect(self.panel.locator(".run header")).to_contain_text(typed)
        expect(self.panel.locator(".run")).to_have_attribute("data-status", until)

    def visit(self, name):
        self.panel.locator(".visit").get_by_title(name, exact=True).click()
        expect(self.inspector.get_by_role("heading", level=3)).to_contain_text(name)

    def scores(self, name):
        self.tab("Recent scores").click()
        return self.panel.get_by_role("row").filter(has_text=name)
