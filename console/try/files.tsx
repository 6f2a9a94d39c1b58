import { useEffect, useMemo } from "preact/hooks";
import { fromBase64 } from "../../runtime/core/platform/web.js";
import type { CallFile } from "../data/api.js";
import { digits } from "../ui/count.js";
import { Name } from "../ui/name.js";
import { Text } from "../ui/text.js";

// A blob has the page's origin. So it never has a type that can run a script, as SVG and HTML can.
const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

function Download({ name = "file", mediaType = "", base64 }: CallFile & { base64: string }) {
  const isPicture = PICTURE.test(mediaType);
  const { url, size } = useMemo(() => {
    const blob = new Blob([fromBase64(base64) as BlobPart], {
      type: isPicture ? mediaType : "application/octet-stream",
    });
    return { url: URL.createObjectURL(blob), size: blob.size };
  }, [base64, mediaType]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return (
    <>
      {isPicture && <img src={url} alt={name} />}
      <p class="dotted small">
        <a href={url} download={name}>
          Download <Name>{name}</Name>
        </a>
        {mediaType && <Name>{mediaType}</Name>}
        <span>{digits(size)} bytes</span>
      </p>
    </>
  );
}

/** The files of a reply. An address is the peer's word, so it is shown and is no link. */
export function Files({ files }: { files: CallFile[] }) {
  return files.map((file, at) => (
    <div key={at} class="well stack tight reply-file">
      {file.base64 === undefined ? (
        <p class="dotted small">
          {file.name && <Name>{file.name}</Name>}
          <Text exact>{file.url ?? "The file was too large to keep."}</Text>
        </p>
      ) : (
        <Download {...file} base64={file.base64} />
      )}
    </div>
  ));
}
