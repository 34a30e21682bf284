"""The code of the dynamic viewport. It lives in `render`, where minds can reach it too."""

from keeneye.render.motion import decode_motion as decode_motion
from keeneye.render.motion import encode_motion as encode_motion
