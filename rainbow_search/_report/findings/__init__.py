"""What the report says of the data. Some rows suggest each finding, and other rows measure it."""
