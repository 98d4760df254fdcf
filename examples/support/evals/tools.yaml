# What answers each tool's calls in an exam. The first stub that fits a call answers it.
find_order:
  - when: {order_id: A1}
    returns: {item: kettle, price: 40, status: delivered}
  - when: {order_id: A2}
    returns: {item: teapot, price: 25, status: shipped, arrives: Friday}
  - when: {order_id: A3}
    returns: {item: oven, price: 900, status: delivered}
  - returns: {status: not found}

refund:
  returns: {status: refunded, money_arrives_in: 5 days}

email_manager:
  returns: {status: sent, ticket: T-77}
