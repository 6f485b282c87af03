"""Why episodes are won or lost: prediction from what is known at fixed steps."""
