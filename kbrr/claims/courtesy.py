"""Tells courtesy by its vocabulary, where no set phrase gives it away.

One word from outside the vocabulary, such as "refund" or "pool", is enough to make a clause a claim.
"""

import regex

from kbrr.claims.grammar import has_a_finite_verb
from kbrr.tagging.chunks import Chunk, listed
from kbrr.tagging.english import content_words, usual_tag

_FEELINGS = listed(
    "glad happy happiness pleased pleasure delight delightful thrill joy grateful gratitude thankful proud pride "
    "honor honour humble heartening heartwarming heartfelt sad sadden sorry regret apology apologies apologise "
    "apologize apologetic disappoint disappointment disheartening concern worry worries frustrate frustration upset "
    "hope wish love like enjoy appreciate appreciation admire cherish feel felt satisfy satisfied satisfaction "
    "satisfactory confident eager keen excite impress impression encourage encouragement motivate motivation inspire "
    "inspiration reward morale trust faith patience understand understood realise realize "
    "dishearten distressed unsatisfactory passion immense"
)
_PRAISE = listed(
    "good better best great greater greatest nice fine fair fun excellent excellence wonderful lovely amazing awesome "
    "fantastic perfect brilliant pleasant enjoyable memorable exceptional outstanding superb positive negative bad "
    "interesting kind kindness warm warmest gracious generous sincere deep deepest true truly real absolute definite "
    "certain sure high highest utmost valuable esteemed dear important constant continual continuous consistent "
    "overall entire appropriate necessary relevant similar personal personalised personalized attentive "
    "top special unique exemplary unmatched friendly hard isolated normal additional immediate especially able"
)
_FEEDBACK = listed(
    "feedback review comment word remark note noted point praise compliment accolade recognition suggestion "
    "observation insight opinion thought response recommendation rating complaint matter issue incident problem "
    "inconvenience lapse shortcoming shortfall news idea fact question choice plan answer "
    "regard cause reflection reflective instance"
)
_INTENTIONS = listed(
    "strive aim endeavor endeavour try effort goal priority commit committed commitment dedicate dedication assure "
    "ensure promise improve improvement enhance maintain continue provide deliver offer offering serve assist "
    "assistance help support address look take taken took act action measure step prevent avoid rectify correct "
    "corrective investigate share convey forward pass inform contact reach highlight bring brought create meet met "
    "exceed work make made give given keep know hear learn read receive write choose chose chosen consider "
    "mean believe want need request accept acknowledge recognise recognize trained let fell short "
    "resolve repeat recommend treat think emphasis contribute add system procedure"
)
_HOSTING = listed(
    "thank welcome host stay visit return come came patronage patronise patronize experience expectation standard "
    "level quality service hospitality attention care comfort comfortable guest customer team staff management "
    "behalf undersigned hotel property chance opportunity time moment future soon near recent occasion memory "
    "memories way thing one value "
    "friend convenience"
)
_WISHES = listed("congratulations cheers luck safe travel trip journey holiday day sleep bon voyage tuned sound")
_ENDINGS = ("", "s", "d", "ed", "ing", "ly")
_VOCABULARY = frozenset(
    form
    for word in _FEELINGS | _PRAISE | _FEEDBACK | _INTENTIONS | _HOSTING | _WISHES
    for form in (*(word + ending for ending in _ENDINGS), word.removesuffix("e") + "ing", word + "es")
)
_TAKEN_FOR_GRANTED = listed(
    "inn resort place employees colleagues part side end rest evening weekend trouble confusion conversation chat "
    "manager family house home website location facilities amenities rooms room city area associates departments "
    "department chef food ambience passages passage documents text context information data"
)
_NAMED_BY_THE_WORD_BEFORE = listed("service services facilities offer offers offerings")
"""As in "our shuttle service"."""
_ABSTRACT_NOUN = regex.compile(r"(?:ity|ities|ness|ments?|ances?|ences?|ships?|isms?|skills|values|levels|members?)$")
_WITHOUT_CONTENT = regex.compile(r"<(?:NAME|LOC)>|n't\b")
_SPEAKER_OR_READER = regex.compile(r"(?i)\b(?:we|(?-i:us)|ours?|ourselves|you|yours?)\b")
_OTHER_SUBJECT = regex.compile(r"(?i)\b(?:i|he|she|it|they|that|this)\b|^(?:guests|customers|staff)\b")
_WISH = regex.compile(r"(?i)(?:please |do |don't )?(?:have|take|stay|come|sleep|worry|sounds|safe|happy|best|warm)\b")


def is_a_thing_on_offer(chunk: Chunk) -> bool:
    """Whether to call it "ours" is to claim that it exists, as with a pool and not with a team."""
    *modifiers, head = (word.text for word in chunk.words)
    if head in _NAMED_BY_THE_WORD_BEFORE and modifiers:
        head = modifiers[-1]
        if usual_tag(head) not in ("NN", "NNS", "VBG"):
            return False
    goes_without_saying = head in _TAKEN_FOR_GRANTED or head in _VOCABULARY
    return not (chunk.is_framing or goes_without_saying or _ABSTRACT_NOUN.search(head))


def is_only_courtesy(clause: str) -> bool:
    """A statement that names neither party, such as that the service is great, stays a claim."""
    content = content_words(_WITHOUT_CONTENT.sub("", clause))
    if not all(word.text in _VOCABULARY for word in content):
        return False
    if _SPEAKER_OR_READER.search(clause) or _WISH.match(clause):
        return True
    return not (has_a_finite_verb(clause) or _OTHER_SUBJECT.search(clause))
