from django import template

register = template.Library()
register.filter("unsigned", lambda amount: abs(amount))
