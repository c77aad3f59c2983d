repo:
  namespace: graft
  api: v2.0
