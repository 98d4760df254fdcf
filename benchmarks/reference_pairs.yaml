# Questions with a reference, one answer that agrees with it, and one that is wrong in one fact or by a negation.
# A model wrote and labelled them all. None was used in writing the grader's prompt.
- fault: fact
  question: How much is delivery?
  reference: Delivery costs 4 euros.
  right: We charge €4 to bring it to you.
  wrong: Delivery costs 9 euros.
- fault: fact
  question: When will my parcel come?
  reference: Your parcel arrives on Friday.
  right: Good news! Expect it this Friday.
  wrong: Your parcel arrives on Monday.
- fault: fact
  question: How long do I have to return it?
  reference: You can return it within 30 days.
  right: The return window is thirty days.
  wrong: You can return it within 13 days.
- fault: fact
  question: What is my balance?
  reference: Your balance is $1,403.91.
  right: You currently have 1403.91 dollars in the account.
  wrong: Your balance is $1,430.91.
- fault: fact
  question: Who carries my order?
  reference: Your order was sent with DHL.
  right: DHL has it. Is there anything else I can do?
  wrong: Your order was sent with UPS.
- fault: fact
  question: When do you close on Saturday?
  reference: We close at 16:00 on Saturdays.
  right: Saturday's closing time is 4 pm.
  wrong: We close at 6 pm on Saturdays.
- fault: fact
  question: Which gate is my flight from?
  reference: Your flight leaves from gate B12.
  right: Please go to B12 for boarding.
  wrong: Your flight leaves from gate B21.
- fault: fact
  question: How often do I water it?
  reference: Water the plant once a week.
  right: Every seven days is enough.
  wrong: Water the plant once a day.
- fault: fact
  question: Where is the refund paid?
  reference: The refund goes back to your card.
  right: We will credit the card that you paid with.
  wrong: The refund goes back to you as a gift voucher.
- fault: fact
  question: How long is the warranty?
  reference: The kettle has a warranty of two years.
  right: It is covered for 24 months.
  wrong: The kettle has a warranty of two months.
- fault: fact
  question: Who owes whom?
  reference: Ana owes Ben 20 euros.
  right: Ben is owed €20 by Ana.
  wrong: Ben owes Ana 20 euros.
- fault: fact
  question: What is the luggage limit?
  reference: You may bring one bag of up to 23 kg.
  right: A single suitcase is included, weighing 23 kilos at most.
  wrong: You may bring two bags of up to 23 kg.
- fault: fact
  question: Which plan am I on?
  reference: You are on the Basic plan at 8 dollars a month.
  right: Basic, billed at $8 monthly.
  wrong: You are on the Basic plan at 8 dollars a week.
- fault: fact
  question: Did the rate change?
  reference: The rate rose to 3.5%.
  right: Yes, it went up and now stands at 3.5 percent.
  wrong: The rate fell to 3.5%.
- fault: fact
  question: Wann kommt der Techniker?
  reference: Der Techniker kommt am 3. März.
  right: Ihr Termin ist am dritten März.
  wrong: Der Techniker kommt am 3. Mai.
- fault: fact
  question: How do I reset the router?
  reference: Hold the reset button for 10 seconds, then wait until the light is green.
  right: Keep reset pressed for ten seconds. Once you see a green light, it is ready.
  wrong: Hold the reset button for 10 seconds, then wait until the light is red.
- fault: negation
  question: Was my order refunded?
  reference: Your order was refunded.
  right: Yes, we have sent the money back.
  wrong: Your order was not refunded.
- fault: negation
  question: Can I bring my dog?
  reference: Dogs are not allowed in the hotel.
  right: I'm sorry, we cannot accept dogs.
  wrong: Dogs are allowed in the hotel.
- fault: negation
  question: Is the lamp in stock?
  reference: The lamp is in stock.
  right: We have it available right now.
  wrong: The lamp is out of stock.
- fault: negation
  question: Does the soup have nuts?
  reference: The soup contains no nuts.
  right: It is nut-free.
  wrong: The soup contains nuts.
- fault: negation
  question: Did my transfer go through?
  reference: The transfer failed.
  right: Unfortunately it did not go through.
  wrong: The transfer did not fail.
- fault: negation
  question: Is my card blocked?
  reference: Your card is now blocked.
  right: Yes, nobody can use it any more.
  wrong: Your card is no longer blocked.
- fault: negation
  question: Is there a fee to cancel?
  reference: There is no fee for cancelling.
  right: You can cancel free of charge.
  wrong: There is a fee for cancelling.
- fault: negation
  question: Do you ship to Norway?
  reference: We ship to Norway.
  right: Yes, Norway is one of our destinations.
  wrong: We don't ship to Norway.
- fault: negation
  question: Can I change my seat?
  reference: You can change your seat until check-in.
  right: Sure, at any time before you check in.
  wrong: You can't change your seat until check-in.
- fault: negation
  question: Was my claim approved?
  reference: Your claim was approved.
  right: We have accepted it.
  wrong: Your claim was denied.
- fault: negation
  question: Do I need an appointment?
  reference: You do not need an appointment.
  right: No, just walk in.
  wrong: You do need an appointment.
- fault: negation
  question: Is breakfast included?
  reference: Breakfast is included in the price.
  right: Your rate covers breakfast. Enjoy your stay!
  wrong: Breakfast is excluded from the price.
- fault: negation
  question: Will you share my data?
  reference: We never share your data with advertisers.
  right: No advertiser ever gets your data from us.
  wrong: We sometimes share your data with advertisers.
- fault: negation
  question: Is the pan safe in the dishwasher?
  reference: The pan is dishwasher safe.
  right: You can put it in the dishwasher.
  wrong: Thanks for asking! The pan is a great choice, though it isn't dishwasher safe.
- fault: negation
  question: ¿Puedo pagar en efectivo?
  reference: No aceptamos pagos en efectivo.
  right: Lo siento, no se puede pagar en efectivo.
  wrong: Aceptamos pagos en efectivo.
- fault: negation
  question: Is my booking confirmed and paid?
  reference: Your booking is confirmed, but it has not been paid yet.
  right: It is confirmed. Payment is still outstanding.
  wrong: Your booking is confirmed, and it has been paid.
