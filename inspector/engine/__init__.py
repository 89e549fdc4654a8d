"""The cache model: call → prefix → replay → cause → finding. Free of Django."""
