"""Send a message as plain text, through the operator's mail server."""

import smtplib
import ssl
from contextlib import suppress
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMessage, get_connection

from inspector.alerts.messages import Message
from inspector.alerts.sending import NotDelivered

NOT_SET_UP = "Mail is not set up on this server. Whoever runs it can set INSPECTOR_EMAIL_URL and INSPECTOR_EMAIL_FROM."


def is_set_up() -> bool:
    return bool(settings.EMAIL_HOST)


def send(address: str, message_id: str, message: Message) -> None:
    if not is_set_up():
        raise NotDelivered(NOT_SET_UP)
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    mail = EmailMessage(
        subject=message["title"],
        body="\n\n".join([*message["lines"], f"{message['link']}: {message['url']}\n"]),
        to=[address],
        headers={"Message-ID": f"<{message_id}@{domain}>", "Auto-Submitted": "auto-generated"},
    )
    connection = get_connection()
    try:
        connection.open()
        connection.send_messages([mail])
    except OSError as error:
        raise _not_delivered(error) from None
    finally:
        with suppress(OSError):  # A server that hangs up instead of saying goodbye still has the message.
            connection.close()


def _not_delivered(error: OSError) -> NotDelivered:
    match error:
        case smtplib.SMTPRecipientsRefused():
            code = max(code for code, _ in error.recipients.values())
            return NotDelivered(f"The mail server refused the address, with code {code}.", final=code >= 500)
        case smtplib.SMTPAuthenticationError():
            return NotDelivered("The mail server refused the user or password of INSPECTOR_EMAIL_URL.")
        case smtplib.SMTPResponseException():
            return NotDelivered(f"The mail server answered with code {error.smtp_code}.")
        case smtplib.SMTPNotSupportedError():
            return NotDelivered("The mail server does not offer the TLS or the sign-in of INSPECTOR_EMAIL_URL.")
        case ssl.SSLError():
            return NotDelivered("TLS with the mail server failed. Check INSPECTOR_EMAIL_URL and its certificate.")
    return NotDelivered("The mail server could not be reached, or stopped answering.")
