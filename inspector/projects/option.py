"""The `--project` option of commands."""

from argparse import ArgumentParser

from django.core.management import CommandError

from inspector.projects.models import DEFAULT_SLUG, Membership, Project


def add_project_option(parser: ArgumentParser) -> None:
    parser.add_argument("--project", metavar="SLUG", default=DEFAULT_SLUG, help="The project, if not the default one.")


def project_named(slug: str) -> Project:
    if project := Project.objects.filter(slug=slug).first():
        return project
    known = ", ".join(Project.objects.values_list("slug", flat=True))
    raise CommandError(f"there is no project {slug!r}. Name one of these with --project: {known}.", returncode=2)


def project_to_fill(slug: str) -> Project:
    """One that someone can open. Until a server has its first owner, who takes over all projects, any will do."""
    if not Membership.objects.exists():
        return Project.default() if slug == DEFAULT_SLUG else project_named(slug)
    if not (project := project_named(slug)).memberships.exists():
        advice = f"Name another with --project, or run: addowner USERNAME --project {slug}"
        raise CommandError(f"nobody can open the project {slug!r}, so nothing was stored. {advice}", returncode=2)
    return project
