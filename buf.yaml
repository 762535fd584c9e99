version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
  except:
    # A call returns the resource that it read or changed, as in Google's API design guide.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - FILE
