"""Where a cause begins or grows, against the past of its own application.

Recent hours are held against up to 168 earlier hours with traffic, by a G-test of two rates. Evidence is counted in
conversations, since misses come in runs. The one miss that a release costs each open conversation is no evidence. Once
retention has deleted the calls, times are whole hours and customers are unknown.
"""
