// The few members of Unity's types that the client uses, so that its Unity branch is compiled.
namespace UnityEngine
{
    public struct Vector3
    {
        public float x, y, z;
        public Vector3(float x, float y, float z) { this.x = x; this.y = y; this.z = z; }
    }

    public struct Color { public float r, g, b, a; }

    // mRC is row R and column C.
    public struct Matrix4x4 { public float m00, m10, m20, m01, m11, m21, m02, m12, m22, m03, m13, m23; }
}
