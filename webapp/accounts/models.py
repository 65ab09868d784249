from __future__ import annotations

import secrets
from hashlib import sha256

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.db.models.functions import Now


class Token(models.Model):
    """A key to the JSON API. Only its digest is kept."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    name = models.CharField(max_length=60)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    used = models.DateTimeField(null=True)

    @classmethod
    def issue(cls, owner: User, name: str) -> str:
        secret = f"sailir_{secrets.token_urlsafe(32)}"
        cls.objects.create(owner=owner, name=name, digest=sha256(secret.encode()).hexdigest())
        return secret

    @classmethod
    def holder(cls, secret: str) -> User | None:
        tokens = cls.objects.filter(digest=sha256(secret.encode()).hexdigest(), owner__is_active=True)
        return User.objects.filter(token__in=tokens).first() if tokens.update(used=Now()) else None
