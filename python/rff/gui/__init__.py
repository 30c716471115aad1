"""The Qt views. They redraw on a timer, from what their blocks last stored."""
