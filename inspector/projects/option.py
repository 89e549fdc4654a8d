"""The `--project` option of commands."""

from argparse import ArgumentParser

from django.core.management import CommandError

from inspector.projects.models import DEFAULT_SLUG, Project


def add_project_option(parser: ArgumentParser) -> None:
    parser.add_argument("--project", metavar="SLUG", default=DEFAULT_SLUG, help=f"Default: {DEFAULT_SLUG}.")


def project_named(slug: str) -> Project:
    if slug == DEFAULT_SLUG:
        return Project.default()
    if project := Project.objects.filter(slug=slug).first():
        return project
    known = ", ".join(Project.objects.values_list("slug", flat=True))
    raise CommandError(f"there is no project {slug!r}. The projects are: {known}.", returncode=2)
