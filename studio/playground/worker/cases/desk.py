"""Where a case's held answers go: nowhere, as nobody is there to decide on them."""

from studio.runtime.verification.review.desk import Desk
from studio.runtime.verification.review.records import Held, Review


class UnattendedDesk(Desk):
    async def hold(
        self, review_id: str, held: Held, *, kept: bytes | None = None, thread_id: str | None = None
    ) -> None:
        """A held case ends there, so nothing will look for this again."""

    async def find(self, review_id: str) -> Review | None:
        return None

    async def kept(self, review_id: str) -> bytes | None:
        return None

    async def take(self, review_id: str) -> bool:
        return False
