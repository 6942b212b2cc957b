;// Event Log messages. Each event carries its own text; the IDs match EventId.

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

MessageId=5
Language=English
A critical trouble began: %1
.

MessageId=6
Language=English
A critical trouble ended: %1
.
