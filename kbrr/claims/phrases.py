"""The English phrases by which courtesies, lead-ins and opinions are told from claims."""

import regex

_SOURCE = (
    r"(?:(?:the|these|this|all|both) )?(?:(?:given|provided|above|available|retrieved|three|two|structured|json) ){0,3}"
    r"(?:passages?|documents?|docs?|contexts?|texts?|sources?|articles?|information|data|excerpts?)"
    r"(?: \d{1,2}(?:(?:,? and|,| &) (?:passage )?\d{1,2}){0,5})?(?: (?:provided|given|above|you provided))?"
    r"(?: in (?:the )?(?:\w+ ){0,2}(?:passages?|documents?|format|data)(?: \d{1,2})?)?"
)
_SAYS = (
    r"(?:(?:state|say|mention|note|suggest|explain|indicate|describe|add|recommend|highlight|list)s?|discuss(?:es)?)"
)
_POINTING = rf"(?:based on|according to|(?:as )?(?:stated|mentioned|described|noted|shown) in|as per|in|from) {_SOURCE}"

OPENING = regex.compile(
    rf"(?i)(?:{_POINTING} *[,:]|{_SOURCE} (?:also )?{_SAYS}(?: that|:|(?= ))|(?:passage|document|source) \d+ *:"
    r"|(?:however|additionally|also|furthermore|moreover|overall|therefore|thus|so|finally|first(?:ly)?|second(?:ly)?"
    r"|next|then|lastly|in (?:addition|summary|conclusion|short|fact)|for (?:example|instance)|on the other hand"
    r"|unfortunately|fortunately|actually|apparently|well|oh|ah|wow|ha(?:ha)*|lol|hi|hello|hey|yes|yeah|yep|no"
    r"|nope|sure"
    r"|ok|okay|of course|certainly|absolutely|by the way|thanks|thank you|sorry) *[,!:]"
    r"|(?:and|but|so|yeah|oh|wow)(?= )|(?:answer|note|response) *:|(?:please note|note|keep in mind|be aware) that"
    r"|it(?:'s| is) (?:also )?(?:important|worth) (?:to note|noting|mentioning) that"
    r"|(?:i|we)(?: am|'m| are|'re) (?:happy|glad|pleased|delighted|sorry|afraid) to (?:\w+ ){1,3}?that"
    r"|i(?: just| also|'ve| have)? (?:(?:know|heard|read|learned|understand|can (?:confirm|tell you)) that"
    r"|(?:heard|read)(?= (?:they|it|he|she|there) ))"
    r") *"
)
"""What may stand before a claim without being part of it."""
MENTION_OF_A_SOURCE = regex.compile(rf"(?i)[,(]? *\b{_POINTING} *\)?(?=[,.;]|$)|\((?:see )?{_SOURCE}\)")
LEAD_IN = regex.compile(
    r"(?i)^(?:here(?:'s| is| are)|the following|(?:below|these) (?:is|are)|follow|the answer)\b[^.]*:\W*$"
    r"|\b(?:as follows|(?:these|the following|the below) (?:\w+ )?(?:steps|instructions|tips|ways|methods)) *:\W*$"
    r"|^(?:[\p{L}&/'-]+ +){0,3}[\p{L}&/'-]+ *:\W*$"
)
BARE_ANSWER = regex.compile(
    r"(?i)(?:yes|yeah|yep|(?P<no>no|nope))(?:,? +(?:it|they|we|there|he|she|you) +(?:is|are|was|were|do|does|did|has"
    r"|have|can|ca|will)(?: ?n[o']t)?)? *[.!]*"
)
QUESTION = regex.compile(
    r"(?i)[?？][\s!\"')]*$"
    r"|^(?:do|does|did|have|has|is|are|can|could|would|will|what|how|why) (?:\w+ )?(?:you|i)\b[^.!]*$"
)
TELLING_QUESTION = regex.compile(
    r"(?i)\b(?:(?:did|do) you (?:also )?(?:know|hear|reali[sz]e)|have you heard|(?:are|were) you aware"
    r"|can you believe|isn't it \w+(?= that))(?: that|,)? +(?! *(?:that|who|what|when|where|why|how|which|if"
    r"|whether|about"
    r"|of|any\w*|much|this)\b)(?=\S+ +\S+ +\S)"
)
_FEELING = r"(?:glad|happy|pleased|delighted|thrilled|sorry|grateful|thankful|sad|disappointed|honou?red|excited|here)"
COURTESY = regex.compile(
    r"(?i)(?:(?:once again|again|many|big),? )*"
    r"(?:thank(?:s|ing)?\b|(?:i|we)(?:'\w+)?(?: [\w']+){0,3}? (?:hope|look(?:ing)? forward|thank|appreciate"
    r"|apologi[sz]e|wish|value"
    r"|regret|love to (?:see|welcome|have|host)|can't wait|cannot wait)\b"
    rf"|(?:(?:i|we)(?: am|'m| are|'re|'d be| would be|'ll be) )?(?:also )?(?:so |very |\w+ly )?{_FEELING}"
    r"(?: (?:to|that|you|for|about|we|i|it|your)\b|\W*$)|(?:our|my) (?:\w+ )?apologies"
    r"|hope(?:fully)?\b|looking forward|(?:please )?(?:let (?:me|us) know|feel free|(?:do not|don't) hesitate"
    r"|accept (?:our|my))"
    r"|you(?:'re| are) welcome\W*$|if you (?:have|need) (?:any|more|further)|have an? (?:good|great|nice"
    r"|wonderful|lovely)"
    r"|i can (?:\w+ )?(?:answer|help|assist)\b|enjoy\b|see you|good luck|welcome to"
    r"|your (?:feedback|review|comments?|satisfaction)\b|(?:great|good) question"
    r"|(?:it was |it's been |it is |it's )?(?:nice|great|good|wonderful|(?:a|our|my) pleasure) (?:to )?(?:talk"
    r"|chat|meet|hear"
    r"|read|have|having|host|help))"
)
_OF_THE_GUEST = (
    r"(?:feedback|words|comments?|reviews?|appreciation|compliments?|concerns?|regards|insights?|suggestions?|remarks"
    r"|observations?|recommendation|expectations?|patronage|satisfaction|trust|(?:next|future|recent) (?:stay|visit))"
)
GOODWILL = regex.compile(
    rf"(?i)\b(?:your|this|such|these)(?: [\w-]+){{0,2}}? {_OF_THE_GUEST}\b(?<!this reviews?|these reviews)"
    r"|^you(?: \w+ly| all| have)? (?:enjoyed|liked|loved|appreciated|had|found|felt|chose|faced|experienced)\b"
    r"|^your (?:\w+ )?(?:experience|stay|visit) (?:was|did)\b"
    r"|\b(?:(?:our|my) (?:\w+ )?apologies|^apologi[sz]e|thank you)\b"
    r"|^(?:at [^,]{1,40}, )?(?:we|our (?:\w+ )?(?:team|staff))(?:'\w+)?(?: \w+){0,3}? (?:strives?|aim|endeavou?r|pride"
    r"|committed|dedicated|humbled|noted|assure|(?:works?|working) (?:hard|to|on)|improve|look into|investigated?"
    r"|(?<=(?:will|shall)(?: \w+ly)? )(?:try|work|address|ensure|share))\b|\blook(?:ing)? forward to\b"
    r"|\b(?:is|'s) our (?:\w+ ){0,2}(?:priority|endeavou?r|aim|goal|pleasure)\b"
    r"|^it(?:'s| is| was)(?: \w+){1,4}? to (?:know|hear|learn|read|receive)\b|^(?:please )?(?:be|rest) assured"
    r"|\b(?:welcom(?:e|ing)|serv(?:e|ing)|host(?:ing)?|see(?:ing)?) you (?:again|back|soon)"
    r"|\b(?:feel free|(?:do not|don't) hesitate) to (?:contact|call|ask|reach|write|get in)"
    r"|^please (?:do )?(?:stay with|visit) us\b"
)
"""What a reply to a review says of the guest's visit, or of the speaker's good intentions."""
AFTER_A_COURTESY = regex.compile(
    r"(?i)(?:[,:]| [-–—]|—| as| since| because) +(?=(?:the|our|we|it|there|all|every|(?!which|that"
    r"|who)\w+ (?:is|are))\b)"
)
OUR_THING = regex.compile(
    r"(?i)\b(?:our|(?<=\b(?:enjoy|try|us|lik|lov|visit|ask\w* about)\w* )the) (?=(?P<thing>[^,.!?;]{1,80}))"
)
MORE_ABOUT_IT = regex.compile(
    r"(?i),? (?:which|that (?:is|are|has|have|opens?))\b[^.!?;]*| (?:on|at|from) (?:the )?\d[^,.!?;]*"
)
_JUDGEMENT = (
    r"(?:cool|awesome|amazing|interesting|great|good|nice|fun|funny|crazy|weird|sad|neat|wild|impressive|fascinating"
    r"|wonderful|lovely|terrible|awful|strange|surprising|incredible|hilarious|a lot|a shame|too bad)"
)
PERSONAL = regex.compile(
    r"(?<!(?:War|Part|Type|Ste|\+) |[\w,] \p{Lu}\p{Ll}+ )\bI(?=['’]| +[a-z'])|\b(?:i(?!\.)|my|me|myself|im)\b"
    r"|^(?:My|Me|Im|Personally)\b"
    rf"|(?i:^(?:(?:that|this|it)(?:'s| is| was| sounds| seems| would be| must be)|sounds|how"
    rf"|what an?) (?:\w+ ){{0,2}}{_JUDGEMENT}\b)"
)
QUOTED = regex.compile(r'"[^"]*"|“[^”]*”')
BEFORE_AN_ABSTENTION = regex.compile(r"(?ir),| (?:with|which|and|because|since|as|-|–)(?= )|\(")
"""Searched from the end: the last place at which what is asserted could stop."""
