from typing import Annotated, Any

from fastapi import Path, Request, Response
from pydantic import Field

from eigenwatch.api.requests import Actor, TheService, new_router
from eigenwatch.api.schemas.common import Command, Page, Reply, Timestamp
from eigenwatch.monitoring.monitor import NAME_PATTERN
from eigenwatch.storage.tokens import Role

router = new_router("access")


class TokenRequest(Command):
    name: str = Field(
        pattern=NAME_PATTERN, description="Events show it as the actor.", examples=["line 2 collector"]
    )
    role: Role


class Caller(Reply):
    name: str = Field(examples=["line 2 collector"])
    role: Role


class Token(Caller):
    created_at: Timestamp


class NewToken(Token):
    token: str = Field(description="The secret. It is shown only now.")


@router.get("/v1/caller", response_model=Caller)
async def get_caller(request: Request) -> Any:
    """Whom the service takes the caller for."""
    return request.user._asdict()


@router.post("/v1/tokens", status_code=201, response_model=NewToken)
def create_token(service: TheService, body: TokenRequest, actor: Actor, response: Response) -> Any:
    token, secret = service.tokens.create(body.name, body.role, actor)
    response.headers["Cache-Control"] = "no-store"
    return token._asdict() | {"token": secret}


@router.get("/v1/tokens", response_model=Page[Token])
def list_tokens(service: TheService) -> Any:
    return {"items": [token._asdict() for token in service.tokens.every()], "next": None}


@router.delete("/v1/tokens/{name}", status_code=204)
def revoke_token(service: TheService, name: Annotated[str, Path(pattern=NAME_PATTERN)], actor: Actor) -> None:
    service.tokens.revoke(name, actor)
