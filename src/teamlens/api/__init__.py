"""The functions that `import teamlens` offers. Each command is a thin call of one."""
