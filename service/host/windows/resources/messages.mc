;// Event Log messages. Each event carries its whole text; the IDs match EventId.

MessageId=1
Language=English
%1
.

MessageId=2
Language=English
%1
.

MessageId=3
Language=English
%1
.

MessageId=4
Language=English
%1
.
