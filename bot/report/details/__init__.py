"""What the page of one incident or one test shows. Every list is cut short, so that thousands of pages stay cheap."""
