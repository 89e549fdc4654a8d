import pytest
from django.conf import settings

# CI runs the suite on both databases, so these run once.
only_on_postgresql = pytest.mark.skipif(not settings.ON_POSTGRESQL, reason="it runs with TEST_DATABASE=postgresql")
