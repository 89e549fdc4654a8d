from inspector.alerts import destinations
from inspector.alerts.models import Destination


def samples(project):
    address, site = "team@example.com", "http://localhost"  # Tests have no mail server, so nothing leaves.
    return {"destination": destinations.add(project, Destination.Kind.EMAIL, address, address, site, None)[0].pk}
