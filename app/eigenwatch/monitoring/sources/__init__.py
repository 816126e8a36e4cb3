"""Where rows come from: an upload, or the samples that a monitor has stored."""
