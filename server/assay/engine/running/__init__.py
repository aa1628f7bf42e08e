"""Setting a task up and running it, with Assay's loop, a race or an external agent."""
