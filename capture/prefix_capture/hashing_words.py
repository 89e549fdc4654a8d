"""The API's own field names and values. Only these stay readable in a hashed call."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Fields whose value is one of `WORDS`.
CHOICES = _words("""
    type role ttl scope effort status clear_at media_type display speed service_tier inference_geo stop_reason
    error_code prefix_mismatch_behavior allowed_callers keep mode reason category
""")
# Fields that name a tool or a server, in its definition or wherever it is referred to.
NAMES = _words("name tool_name server_name mcp_server_name toolset_name")
OPAQUE = _words("signature data encrypted_content encrypted_index encrypted_stdout")
SCHEMAS = _words("input_schema schema")
# Fields in which even the keys and numbers are the user's.
DATA = _words("input input_examples")
PROMPT = _words("system messages content")
# Settings and counts, whose numbers stay.
NUMBERS = _words("""
    max_tokens temperature top_p top_k budget_tokens server_timeout_minutes total remaining value max_uses
    max_content_tokens max_characters display_width_px display_height_px display_number input_tokens output_tokens
    cache_creation_input_tokens cache_read_input_tokens ephemeral_5m_input_tokens ephemeral_1h_input_tokens
    web_search_requests web_fetch_requests thinking_tokens cache_missed_input_tokens cleared_input_tokens
    cleared_thinking_turns cleared_tool_uses
""")
# By paragraph: the other fields of a request, a tool, a block and a response.
FIELDS = (CHOICES | NAMES | OPAQUE | SCHEMAS | DATA | PROMPT | NUMBERS) | _words("""
    model tools tool_choice thinking output_config output_format cache_control stream stop_sequences container
    mcp_servers metadata context_management compaction diagnostics fallbacks fallback_credit_token billing_policy
    resumption thread anthropic_version anthropic_beta betas block_binding disable_parallel_tool_use format task_budget
    skills skill_id version edits trigger clear_at_least clear_tool_inputs exclude_tools instructions
    pause_after_compaction token previous_message_id url authorization_token tool_configuration allowed_tools enabled

    description strict defer_loading eager_input_streaming configs default_config allowed_domains blocked_domains
    user_location city region country timezone enable_zoom caching use_cache

    text id tool_use_id is_error caller tool_id source file_id title context citations cited_text document_index
    document_title start_char_index end_char_index start_page_number end_page_number start_block_index end_block_index
    search_result_index page_age retrieved_at stdout stderr return_code tool definition tool_changes tool_references
    error_message from to

    usage cache_creation server_tool_use output_tokens_details iterations stop_sequence stop_details explanation
    cache_miss_reason applied_edits expires_at error message details request_id
""")

WORDS = _words("""
    user assistant system message error custom text image document thinking redacted_thinking tool_use tool_result
    server_tool_use mcp_tool_use mcp_tool_result mcp_tool_listing mcp_toolset search_result container_upload compaction
    fallback tool_addition tool_removal tool_definition tool_reference mcp_tool_reference mcp_toolset_reference
    base64 url file content image/jpeg image/png image/gif image/webp application/pdf text/plain direct approximate
    char_location page_location content_block_location search_result_location web_search_result_location
    code_execution_output bash_code_execution_output encrypted_code_execution_result running completed failed

    ephemeral 5m 1h global auto any tool none enabled disabled adaptive between_tools summarized omitted updates titles
    low medium high xhigh max never next_user_message drop_block json_schema tokens input_tokens tool_uses
    thinking_turns all anthropic create continue summarize standard standard_only priority batch fast us not_available

    end_turn max_tokens stop_sequence pause_turn refusal model_context_window_exceeded advisor_message fallback_message
    model_changed system_changed tools_changed messages_changed previous_message_not_found unavailable
    invalid_request_error authentication_error billing_error permission_error not_found_error request_too_large
    rate_limit_error timeout_error api_error overloaded_error conflict_error connection_error cancelled
""")
_BUILT_IN = (
    "advisor|bash|browser_toolset|clear_thinking|clear_tool_uses|(bash_|text_editor_)?code_execution|compact|computer"
    "|computer_toolset|memory|text_editor|tool_search|tool_search_tool_(bm25|regex)|wait|web_fetch|web_search"
)
# The types of built-in tools in any version, and of their results.
BUILT_IN_TYPE = re.compile(
    rf"({_BUILT_IN})(_20\d{{6}}|(_tool|_tool_search|_redacted|_create|_view|_str_replace)?_result(_error)?)?"
)

SCHEMA_TYPES = _words("object array string number integer boolean null")
# Keywords that hold schemas, and those that hold schemas under the user's names.
SUBSCHEMAS = _words("items prefixItems additionalProperties propertyNames contains anyOf oneOf allOf not if then else")
NAMED_SCHEMAS = _words("properties patternProperties $defs definitions")
SCHEMA_KEYWORDS = (SUBSCHEMAS | NAMED_SCHEMAS) | _words("""
    $schema $id $ref type title description required enum const default examples format pattern nullable minimum maximum
    exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems
""")
