"""Send mail about a run that failed. It reads the run's JSON, as on_failure gives it.

Save this as notify.job.json beside it, and give other jobs "on_failure": "notify":

    { "command": ["python", "{@here}/mail_failure.py", "--server", "mail.example.com",
                  "--sender", "tidepool@example.com", "--to", "team@example.com"],
      "retries": 3 }

If the server wants a sign-in, add "--user", "NAME" to the command, and this to the job:

    "env": { "SMTP_PASSWORD": { "file": "smtp-password.txt" } }
"""

import argparse
import json
import os
import smtplib
import ssl
import sys
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

parser = argparse.ArgumentParser(description="Send mail about a run that failed.")
parser.add_argument("--server", required=True)
parser.add_argument("--port", type=int, default=25)
parser.add_argument("--sender", required=True)
parser.add_argument("--to", required=True, nargs="+")
parser.add_argument("--user", help="sign in as this user, after STARTTLS")
options = parser.parse_args()

run = json.load(sys.stdin.buffer)
message = EmailMessage()
message["Subject"] = f"tidepool: the job {run['job']} ended {run['state']}"
message["From"] = options.sender
message["To"] = ", ".join(options.to)
message["Date"] = formatdate(localtime=True)
message["Message-ID"] = make_msgid(domain=options.sender.rpartition("@")[2])
message.set_content(
    f"{run['error']}\n\n"
    f"params: {json.dumps(run['params'], ensure_ascii=False)}\n"
    f"caller: {run['caller'] or run['peer']}\n"
    f"ended: {run['ended_at']}\n\n"
    f"For all that is known of it: tidepool runs {run['id']}\n",
    cte="quoted-printable",
)

with smtplib.SMTP(options.server, options.port, timeout=30) as server:
    if options.user:
        server.starttls(context=ssl.create_default_context())
        server.login(options.user, os.environ["SMTP_PASSWORD"])
    server.send_message(message)
