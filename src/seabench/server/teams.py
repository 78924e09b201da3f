"""Teams, organisers and API tokens."""

import hashlib
import secrets
from http import HTTPStatus

from allauth.account.models import EmailAddress
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from seabench.server.models import Member, Team, Token
from seabench.server.refusal import Refusal

MAX_TOKENS = 20


def team_of(user: User) -> Team | None:
    return Team.objects.filter(members__user=user.pk).first() if user.pk else None


def ensure_team(user: User) -> Team:
    """The user's team. Someone without one gets a team of their own."""
    if team := team_of(user):
        return team
    with transaction.atomic():
        User.objects.select_for_update(no_key=True).get(pk=user.pk)
        if team := team_of(user):
            return team
        name = user.username[:50]
        if Team.objects.filter(name__iexact=name).exists():
            name = f"{name} {secrets.token_hex(2)}"
        team = Team.objects.create(name=name)
        Member.objects.create(user=user, team=team)
        return team


def name_team(user: User, name: str) -> Team:
    """Rename the user's team, or found one."""
    try:
        with transaction.atomic():
            team = ensure_team(user)
            team.name = name
            team.save(update_fields=["name"])
            return team
    except IntegrityError:
        raise Refusal(f"A team is already named {name}.") from None


@transaction.atomic
def join(user: User, invitation: str) -> Team:
    team = Team.objects.filter(invitation=invitation).first()
    if team is None:
        raise Refusal("No team has that invitation code.", HTTPStatus.NOT_FOUND)
    if team != team_of(user):
        leave(user)
        Member.objects.create(user=user, team=team)
    return team


@transaction.atomic
def leave(user: User) -> None:
    """Entries stay with the team. A team left with no members and no entries is removed."""
    if team := team_of(user):
        Member.objects.filter(user=user).delete()
        Team.objects.filter(pk=team.pk, members=None, entries=None).delete()


def set_account(name: str, password: str, *, organiser: bool, email: str = "") -> User:
    """Create an account, or give an existing one this password and role."""
    user, _ = User.objects.get_or_create(username=name)
    user.is_staff = user.is_superuser = organiser
    user.is_active = True
    user.email = email or user.email
    user.set_password(password)
    user.save()
    if email:
        EmailAddress.objects.filter(user=user).delete()
        EmailAddress.objects.create(user=user, email=email.lower(), verified=True, primary=True)
    return user


def issue_token(user: User, name: str) -> str:
    if user.tokens.count() >= MAX_TOKENS:
        raise Refusal(f"You have {MAX_TOKENS} tokens; revoke one first.")
    secret = f"sb_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, digest=_digest(secret))
    return secret


def user_of_token(secret: str) -> User | None:
    return User.objects.filter(tokens__digest=_digest(secret), is_active=True).first()


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
