from decimal import Decimal

from django import forms

from inspector.experiments.live.planning import MOST_TRIALS
from inspector.experiments.plan import PLATFORMS

_LARGEST_ID = 2**63 - 1


class ScopeForm(forms.Form):
    finding = forms.CharField(required=False, max_length=120)
    conversation = forms.IntegerField(required=False, min_value=0, max_value=_LARGEST_ID)


class LiveForm(forms.Form):
    trials = forms.IntegerField(required=False, min_value=1, max_value=MOST_TRIALS)
    cheap = forms.BooleanField(required=False)
    platform = forms.ChoiceField(required=False, choices=list(PLATFORMS.items()))


class RangeForm(LiveForm):
    conversation = forms.IntegerField(min_value=0)
    first = forms.IntegerField(min_value=1)
    last = forms.IntegerField(min_value=1)


class ConfirmationForm(forms.Form):
    override = forms.BooleanField(required=False)
    cap = forms.DecimalField(min_value=Decimal("0.0001"), max_value=10**9)
