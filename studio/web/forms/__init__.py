"""What people type into the page's forms, read into typed values and drafts."""
