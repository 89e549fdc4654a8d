from inspector.projects import links, tokens
from inspector.projects.models import Role, Scope
from tests.support.people import join
from tests.web.routes import Plain


def samples(project):
    member = join(project, "sample-member", Role.REVIEWER)
    links.invitation_path(project, Role.EDITOR, "", member)
    return {
        "cloud": Plain("bedrock"),
        "member": member.memberships.get().pk,
        "invitation": project.links.get().pk,
        "token_id": tokens.issue(project, Scope.API, "Sample")[0].pk,
    }
