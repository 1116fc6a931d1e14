"""One model of a sweep: its folder, its copy in shared storage, and the work of making it."""
