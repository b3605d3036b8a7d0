"""The review inbox: held answers from every store of a project, and deciding them."""
