"""What a gateway does to calls: the client's log beside the log of what left. `report.compare_logs` is the way in."""
