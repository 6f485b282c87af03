"""Sets runs side by side: by task, and across tasks."""
