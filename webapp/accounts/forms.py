from hashlib import sha256
from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.core.cache import cache

from webapp import limits
from webapp.forms import Styled


class SignInForm(Styled, AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        key = "sign-in-" + sha256(self.cleaned_data.get("username", "").encode()).hexdigest()
        cache.add(key, 0, timeout=300)
        if cache.incr(key) > limits.MAX_SIGN_IN_FAILURES:
            raise forms.ValidationError("Too many wrong passwords for this name. Try again in five minutes.")
        cleaned = super().clean()
        if self.get_user():
            cache.delete(key)
        return cleaned


class TokenForm(Styled, forms.Form):
    name = forms.CharField(label="What the token is for", max_length=60)
