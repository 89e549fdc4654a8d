"""What leaves the dashboard for other programs and people: the JSON API, CSV tables and reproductions."""
