"""Where an encoding can go. ``RainbowEncoder`` imports each export, and its library, only when it is called."""
