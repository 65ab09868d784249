from django import template

register = template.Library()
SIGNS = str.maketrans("0123456789-", "₀₁₂₃₄₅₆₇₈₉\N{MINUS SIGN}")


@register.filter
def subscripted(momentum: str) -> str:
    """For SVG, which has no MathML. A momentum with a numeric factor is left as it is."""
    return momentum if "*" in momentum else momentum.translate(SIGNS)
