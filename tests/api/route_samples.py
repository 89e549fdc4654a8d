from tests.web.routes import Plain


def samples(project):
    return {"unknown-api-address:address": Plain("nowhere")}
