"""A temporary file for request bodies, which hold prompts and keys that are not masked yet."""

import io
import secrets
import tempfile

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_BLOCK = 16


class EncryptedFile(io.BufferedIOBase):
    """Its key is only ever in memory. Write each position once, since counter mode gives it one key stream."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._key = algorithms.AES(secrets.token_bytes(32))

    def write(self, data: bytes) -> int:  # type: ignore[override]
        return self._file.write(self._crypted(self.tell(), data))

    def read(self, size: int | None = -1) -> bytes:
        return self._crypted(self.tell(), self._file.read(-1 if size is None else size))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def close(self) -> None:
        self._file.close()

    def _crypted(self, position: int, data: bytes) -> bytes:
        block, offset = divmod(position, _BLOCK)
        stream = Cipher(self._key, modes.CTR(block.to_bytes(_BLOCK))).encryptor()
        stream.update(bytes(offset))
        return stream.update(data)
