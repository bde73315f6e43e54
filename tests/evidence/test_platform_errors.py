import pytest

from turnproof.evidence.platform_errors import fault_in
from turnproof.model.conversation import Cause

ID = "2c13e0f9-dbe6-7ed5-cb66-469d5404f029"
TIME = "2027-01-02T10:00:00.123Z"


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        (f"Oops.\nError code: BrandNew\nConversation Id: {ID}\nTime (UTC): {TIME}.", "BrandNew", Cause.AGENT),
        (f"Oops. **Error Code:** 3002 **Conversation ID:** {ID}", "3002", Cause.AGENT),
        (f"Fehlercode: NeuerFehler\nUnterhaltungs-ID: {ID}\nZeit (UTC): {TIME}", "NeuerFehler", Cause.AGENT),
        (
            f"Code d’erreur\xa0: NewThing\nID de conversation\xa0: {ID}\nHeure (UTC)\xa0: x",
            "NewThing",
            Cause.AGENT,
        ),
        (f"エラー コード：NewThing\n会話 ID：a:1xYz_93kdQ7mWp02LbXs8\n時刻：{TIME}", "NewThing", Cause.AGENT),
        (f"Código de error: NewThing\nConversation Id: {ID}", "NewThing", Cause.AGENT),
        ("エラーGenAIToolPlannerRateLimitReachedが発生", "GenAIToolPlannerRateLimitReached", Cause.QUOTA),
        ("Er is een fout opgetreden. Foutcode: SystemError.", "SystemError", Cause.AGENT),
        (f"รหัส: BingSearchFailed\nการสนทนา: {ID}\nเวลา (UTC): {TIME}", "BingSearchFailed", Cause.AGENT),
        (f"Code d’erreur\xa0: Timeout\nID de conversation\xa0: {ID}", "Timeout", Cause.AGENT),
        (f"Código de error: 2029\nId. de conversación: {ID}\nHora (UTC): {TIME}", "2029", Cause.AGENT),
        (f"Код ошибки: 3002\nИдентификатор разговора: {ID}", "3002", Cause.AGENT),
        (f"Fehlercode: 3002\nUnterhaltungs-ID: {ID}", "3002", Cause.AGENT),
        (f"エラー コード: 3002\n会話 ID: {ID}", "3002", Cause.AGENT),
        ("You don’t have access to talk to this bot, contact the owner.", None, Cause.NO_ACCESS),
        ("Error: You don't have access to talk to this bot, contact the owner.", None, Cause.NO_ACCESS),
        ("**Error 403:** Sorry, you do not have access to talk to this agent.", None, Cause.NO_ACCESS),
        ("Sorry, the bot can't talk for a while. Its owner must look into it.", None, Cause.AGENT),
        (
            "Not your fault. Error details: Platform runtime - DataverseSearchFailed.",
            "DataverseSearchFailed",
            Cause.AGENT,
        ),
        ("Try again later. Error details: DataverseFiles429.", "DataverseFiles429", Cause.AGENT),
        ("Error code: ConnectorPowerFxError", "ConnectorPowerFxError", Cause.AGENT),
        ("A tool failed.\nError code: HTTP403Forbidden", "HTTP403Forbidden", Cause.AGENT),
        ("Error code: EnforcementMessageC2", "EnforcementMessageC2", Cause.FATAL),
        (
            "This agent is currently unavailable. It has reached its usage limit.",
            "EnforcementMessage",
            Cause.FATAL,
        ),
        ("This endpoint doesn't support agents built with the GitHub Copilot harness.", None, Cause.FATAL),
        ("The content was filtered.\nError Code: ContentFiltered", "ContentFiltered", Cause.MODERATED),
    ],
)
def test_platform_errors_are_known_by_their_code_in_any_language(text, code, cause):
    fault = fault_in(text)
    assert (fault.code, fault.cause) == (code, cause)


@pytest.mark.parametrize(
    "text",
    [
        "If Outlook shows Error code: 0x80070005, run it as an administrator.",
        "Your printer says:\nError code: PaperJam\nOpen tray 2.",
        'If Teams says "You don\'t have access to talk to this bot", ask its owner to share it.',
        "You don't have access to that folder.",
        "QuotaExceeded means that your mailbox is full.",
        "Python raises SystemError when the interpreter finds an internal fault.",
        "If you see error code: SystemError, restart the laptop.",
        "InvalidContent means that the upload was not a PDF.",
        "Your mailbox has reached its usage limit. Archive old mail.",
        "Quote the Conversation Id and the error code when you call us.",
        "Error code: 0x80070005 means no access. Send us the Conversation ID: it is under the chat.",
        f"Código de reserva: 2029\nId. de conversación: {ID}",
        f"Your ticket is open. Conversation Id: {ID}",
        f"Service: SharePoint\nRequest: {ID}\nOpened (UTC): {TIME}",
        f"Team: HelpDesk\nConversation Id: {ID}",
        f"App: SharePoint\nTicket: INC00123456\nOpened: {TIME}",
        'FlowActionTimedOut means that a flow took too long [1].\n\n[1]: https://example.com/errors "Errors"',
    ],
)
def test_an_answer_that_talks_about_an_error_stays_an_answer(text):
    assert fault_in(text) is None
