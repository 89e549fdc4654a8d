"""Find conversations by their words, through an index that is derived from the stored calls.

`words` says what is searchable, `indexing` and `forgetting` keep the index, and `finding` and `snippets` read it.

The tables are the same in both databases, whose own text indexes neither find every substring nor count a common word
quickly. Whatever deletes, rewrites or moves a call must call `forget_calls` in the same transaction.
"""
