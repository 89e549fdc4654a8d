from tests.web.routes import Plain


def samples(project):
    return {"api_path": Plain("v1/messages")}
