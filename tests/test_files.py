import lzf
import numpy as np
import pytest

from pointsea_ros.io.cloud import Cloud, narrowed
from pointsea_ros.io.files import FORMATS, read_cloud, write_cloud

POINTS = np.array([[0.5, -1.25, 2], [3, 4.5, -0.125], [1.5, 0, 7]], "f4")
LABELS = np.array([7, 8, 9], "u4")
RECORDS = Cloud(POINTS, {"label": LABELS}).to_records()


def pcd(encoding, body, fields="x y z label", size="4 4 4 4", kind="F F F U", count="1 1 1 1"):
    header = (
        f"# .PCD v0.7\nVERSION 0.7\nFIELDS {fields}\nSIZE {size}\nTYPE {kind}\nCOUNT {count}\n"
        f"WIDTH 3\nHEIGHT 1\nVIEWPOINT 1 2 3 1 0 0 0\nPOINTS 3\nDATA {encoding}\n"
    )
    return header.encode() + body


def compressed():
    raw = POINTS.T.tobytes() + LABELS.tobytes()
    packed = lzf.compress(raw, 1000)
    return np.array([len(packed), len(raw)], "<u4").tobytes() + packed


def ply(encoding, body):
    properties = "".join(f"property float {name}\n" for name in "xyz") + "property uint label\n"
    return f"ply\nformat {encoding} 1.0\nelement vertex 3\n{properties}end_header\n".encode() + body


ROWS = b"0.5 -1.25 2 7\n3 4.5 -0.125 8\n1.5 0 7 9\n"
PADDED = {"fields": "x y z _ label _", "size": "4 4 4 1 4 1", "kind": "F F F U U U"}
PADDED["count"] = "1 1 1 0 1 2"
LABELLED = {
    "ascii.pcd": pcd("ascii", ROWS),
    "crlf.PCD": pcd("ascii", ROWS).replace(b"\n", b"\r\n"),
    "binary.pcd": pcd("binary", RECORDS.tobytes()),
    "compressed.pcd": pcd("binary_compressed", compressed()),
    "padded.pcd": pcd("binary", b"".join(row.tobytes() + b"\t\t" for row in RECORDS), **PADDED),
    "padded_ascii.pcd": pcd("ascii", ROWS, **PADDED),
    "padded_compressed.pcd": pcd("binary_compressed", compressed(), **PADDED),
    "ascii.ply": ply("ascii", ROWS),
    "crlf.ply": ply("ascii", ROWS).replace(b"\n", b"\r\n"),
    "little.ply": ply("binary_little_endian", RECORDS.tobytes()),
    "big.ply": ply("binary_big_endian", RECORDS.byteswap().tobytes()),
    "côté.csv": b"\xef\xbb\xbfX,Y,Z,Label\r\n"
    + ROWS.replace(b" ", b",").replace(b"\n", b"\r\n\r\n"),
    "european.csv": b"Scan 4\n\nx;y;z;label\n" + ROWS.replace(b" ", b";").replace(b".", b","),
    "tabs.txt": b"x\ty\tz\tlabel\n" + ROWS.replace(b" ", b"\t"),
    "cloudcompare.txt": b"//X Y Z label\n3\n" + ROWS,
    "spaced.csv": b"x (m), y (m), z (m), label\n" + ROWS.replace(b" ", b", "),
    "pandas.csv": b",label,z,y,x\n0,7,2,-1.25,0.5\n1,8,-0.125,4.5,3\n2,9,7,0,1.5\n",
}


@pytest.mark.parametrize("name", LABELLED)
def test_files_as_people_save_them(tmp_path, name):
    (tmp_path / name).write_bytes(LABELLED[name])
    cloud = read_cloud(tmp_path / name)
    np.testing.assert_array_equal(cloud.points, POINTS)
    np.testing.assert_array_equal(cloud.fields["label"], LABELS)
    if name.lower().endswith(".pcd"):
        assert cloud.viewpoint.tolist() == [1, 2, 3]


@pytest.mark.parametrize("name", LABELLED)
def test_a_truncated_file_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(LABELLED[name].rstrip()[:-6])
    with pytest.raises(ValueError, match=f"cannot read .*{name}"):
        read_cloud(tmp_path / name)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("content", [b"", b"not a cloud at all\n"])
def test_a_file_that_is_no_cloud_is_refused(tmp_path, suffix, content):
    (path := tmp_path / f"wrong{suffix}").write_bytes(content)
    with pytest.raises(ValueError, match="cannot read"):
        read_cloud(path)


@pytest.mark.parametrize("suffix", FORMATS)
def test_what_is_written_reads_back(tmp_path, suffix):
    points = np.random.default_rng(0).normal(size=(50, 3)).astype("f4")
    write_cloud(path := tmp_path / f"near{suffix}", Cloud(points))
    np.testing.assert_array_equal(read_cloud(path).points.astype("f4"), points)

    far, path = Cloud(points + np.array([691e3, 5335e3, 0])), tmp_path / f"utm{suffix}"
    if suffix == ".bin":
        with pytest.raises(ValueError, match="float32 cannot hold"):
            write_cloud(path, far)
        assert [file.name for file in tmp_path.iterdir()] == ["near.bin"]
    else:
        write_cloud(path, far)
        np.testing.assert_allclose(read_cloud(path).points, far.points, atol=1e-6, rtol=0)


@pytest.mark.parametrize("miss", ["", "NA", "nan", "#N/A"])
def test_a_missing_value_is_a_miss(tmp_path, miss):
    (path := tmp_path / "gaps.csv").write_text(
        "x,y,z,,label\n?,2,3,,4\n?,?,?,,0\n5,6,7,,8\n".replace("?", miss)
    )
    cloud = read_cloud(path)
    np.testing.assert_array_equal(cloud.points, [[np.nan, 2, 3], [np.nan] * 3, [5, 6, 7]])
    assert cloud.fields["label"].tolist() == [4, 0, 8]


def test_columns_that_are_not_named_x_y_z_are_not_guessed(tmp_path):
    (path := tmp_path / "odd.csv").write_text("id,east,north,height\n1,2,3,4\n")
    with pytest.raises(ValueError, match="which are x, y and z"):
        read_cloud(path)


def test_coordinates_narrow_only_to_the_millimetre():
    assert narrowed(np.array([[16_000.0, 0, 0]])).dtype == np.float32
    assert narrowed(np.array([[17_000.0, 0, 0]])).dtype == np.float64


def test_real_files(data):
    padded = read_cloud(data / "real/clouds/padded_fields.pcd")
    np.testing.assert_allclose(padded.points.mean(0), (-0.0011, 0.0004, 0.5751), atol=1e-4)
    lengths = {"bunny": 397, "car6": 10031, "lamppost": 1771, "milk": 13704}
    assert {n: len(read_cloud(data / f"real/clouds/{n}.pcd").points) for n in lengths} == lengths
