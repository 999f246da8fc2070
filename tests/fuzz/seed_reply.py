from pathlib import Path

TEXTS = [
    'HTTP/1.1 206 Partial Content\r\nContent-Range: bytes 5-9/20\r\nContent-Length: 5\r\nETag: W/"a"\r\n',
    "HTTP/1.1 503 Slow Down\r\nRetry-After: 2\r\nx-amz-bucket-region: eu-north-1\r\nLocation: http://a\r\n",
    "<Error><Code>NoSuchKey</Code><Message>Basic abc /a?b=c</Message></Error>",
    "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated>"
    "<NextContinuationToken>t</NextContinuationToken><Contents><Key>a+%41&amp;&#x42;</Key>"
    "<ETag>&quot;e&quot;</ETag><Size>7</Size></Contents></ListBucketResult>",
    "https://ann:p%2Fw@127.0.0.1:8/a.csv?sig=x&y#z",
]


def seeds(folder: Path):
    for number, text in enumerate(TEXTS):
        (folder / str(number)).write_text(text)
